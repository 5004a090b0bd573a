"""Train the model that triage reads messages with."""
