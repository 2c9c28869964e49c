"""What keeps the programs, projects and models of earlier releases working."""
