from bedside.training.forward import save_weights as save_weights  # MOVED
from bedside.training.forward import with_weights as with_weights  # MOVED
