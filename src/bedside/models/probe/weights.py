from bedside.models.probe.encoder_files import encoder_weights as encoder_weights  # MOVED
