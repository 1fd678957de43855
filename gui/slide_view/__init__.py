"""The zoomable slide widget. It knows nothing of studies."""
