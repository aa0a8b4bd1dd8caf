"""The web console: the fleet, the evidence, and the operators' actions."""
