# What stands behind an answer.

string note
string origin          # who taught it: a brain's name, or "human"
string[] lessons       # ids of the lessons that it rests on
float64 distance       # from the nearest lesson, as a share of the features' ranges; NaN if none
string rule            # id of the rule that answered, if one did
float64 score          # that rule's score; NaN if none
string[] part_names    # that rule's indicators
float64[] part_scores  # what each one added to the score
