"""Ready params.yaml files, and the dvc.yaml that every workspace shares."""
