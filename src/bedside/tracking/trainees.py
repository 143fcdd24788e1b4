from bedside.tracking.notes import erase_notes as erase_notes  # MOVED
from bedside.tracking.notes import note_training as note_trainees  # MOVED
from bedside.tracking.notes import trainings_with as trainings_with  # MOVED
from bedside.tracking.notes import with_descendants as with_descendants  # MOVED
from bedside.training.lineage import Note as Note  # MOVED
from bedside.training.lineage import read_note as read_note  # MOVED
