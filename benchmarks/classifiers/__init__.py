"""The figures for Coilwatch's own classifiers that no peer has a counterpart of."""
