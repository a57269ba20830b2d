"""Hardware, software profiles and presets, as sourced data files."""
