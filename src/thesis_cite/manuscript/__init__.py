"""The chapters as text: scanned with positions, and joined for one parse by pandoc."""
