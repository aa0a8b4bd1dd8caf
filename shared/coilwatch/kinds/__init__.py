"""One module for each kind of sensor, with all that is particular to it.

A new kind takes a value in `Kind` (`signals/sources.py` and the proto), and a module here, named
as that value, whose `DEFINITION` is a `KindDefinition`.
"""
