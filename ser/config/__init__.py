"""From YAML, presets and overrides to validated, frozen settings."""
