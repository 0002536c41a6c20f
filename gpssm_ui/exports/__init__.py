"""Taking a view away: its numbers, a report, a script, or a file that opens elsewhere."""
