"""Read-only OPC UA and Modbus TCP servers, which publish the same points."""
