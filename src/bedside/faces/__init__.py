"""Finding faces and their landmarks, deciding which is the patient's, and aligning it."""
