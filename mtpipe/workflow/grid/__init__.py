"""Workers on other machines, through a batch system or SSH, and runs that are batch jobs themselves."""
