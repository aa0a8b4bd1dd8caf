"""The checks of `coilwatch doctor`. They only read, and each says what to mend."""
