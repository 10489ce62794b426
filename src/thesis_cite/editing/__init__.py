"""Commands that write to a writer's own files. Each write is a version in the history."""
