"""Learn, from chat logs or scripts, one small model that replies in each speaker's own voice."""
