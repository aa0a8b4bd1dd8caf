"""What a window, a reading, a command or a timer does to an asset's state."""
