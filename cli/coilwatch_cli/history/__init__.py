"""An asset's past, from logs and dated recordings: played back, or imported."""
