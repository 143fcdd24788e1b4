from bedside.tracking.registry import OF_A_MODEL as OF_A_MODEL  # MOVED
from bedside.tracking.registry import describe_models as describe_models  # MOVED
