from bedside.pipeline.starter import Ordering as Ordering  # MOVED
