"""A folder for each person: written by `mien group`, corrected by the user, read by `enroll`."""
