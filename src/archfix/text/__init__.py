"""Text, spans, edits and branches: what the readers of all languages share."""
