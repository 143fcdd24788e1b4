"""An export at work: its bundle, its predictions, and packing it. No torch, DVC, MLflow or Prefect."""
