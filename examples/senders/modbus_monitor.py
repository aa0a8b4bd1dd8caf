"""Stand in for a temperature monitor and a meter: python modbus_monitor.py 5020

`modbus.csv` beside this file maps its registers.
"""

import sys

from pymodbus.server import StartTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

registers = [
    SimData(0, values=[815, 840, 800, -52], datatype=DataType.INT16),  # A, B, C, air, in 0.1 °C
    SimData(4, values=0x100, datatype=DataType.UINT16),  # bits 0 to 3: broken probes; 8: fans
    SimData(10, values=57.6, datatype=DataType.FLOAT32),  # amperes, of 72 rated
    SimData(12, values=404_000, datatype=DataType.UINT32),  # millivolts, of 400 V rated
    SimData(14, values=-920, datatype=DataType.INT16),  # power factor in 0.001; below 0 if leading
]
StartTcpServer(SimDevice(1, registers), address=("127.0.0.1", int(sys.argv[1])))
