"""Everything that leaves this machine. Building never imports it."""
