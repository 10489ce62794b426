"""Files, processes, settings and diagnostics: what every other package stands on."""
