"""GpuProfiles, and pods' preferences among GPU models."""
