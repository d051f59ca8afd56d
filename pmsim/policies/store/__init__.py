"""`store` and `adaptive`: code keeps the notes, and the agent only reads and judges."""
