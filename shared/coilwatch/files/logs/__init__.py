"""SCADA and historian logs, as they are exported, to readings."""
