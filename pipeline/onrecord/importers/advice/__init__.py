"""What a refusal prints. Nothing that reads or records a file may import this package."""
