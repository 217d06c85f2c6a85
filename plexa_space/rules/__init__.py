"""What stands behind VerticalMemory: the rules, the brain's answers, and the judging of one by the other."""
