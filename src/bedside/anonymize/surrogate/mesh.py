from bedside.anonymize.surrogate.basis import Mesh as Mesh  # MOVED
