# Totals since the start.

uint64 decisions    # times that a new decision was needed
uint64 local        # decisions answered without the brain
uint64 guesses      # decisions guessed while waiting; these are not local
uint64 brain_calls  # audits included
uint64 failures     # falls, collisions and resets
float64 local_share # local / decisions
float64 tick_hz
