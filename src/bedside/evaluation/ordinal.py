from bedside.evaluation.metrics import kappa as kappa  # MOVED
