"""The grammars, weights and configs of cdec, Moses and Joshua. Signs, bases and escapes are converted here."""
