"""The named formats: the logs of particular tools, whose fields their makers fixed."""
