"""The rules that turn verdicts and readings into conditions."""
