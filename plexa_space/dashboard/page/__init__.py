"""The page, a panel to a file. Text from bodies and brains only ever goes into labels and cells."""
