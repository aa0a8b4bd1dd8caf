"""The ways that data comes in: gRPC, MQTT, Modbus TCP and a watched folder."""
