"""Starts and stops the processes: broker, worker and web server."""
