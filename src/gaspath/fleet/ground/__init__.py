"""The ground station: its store, its servers, retraining and the dashboard."""
