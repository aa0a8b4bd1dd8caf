"""The fleet report: a period's alarms and availability, and the units ranked for a budget."""
