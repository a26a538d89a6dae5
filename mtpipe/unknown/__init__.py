"""Words that the grammar lacks or hardly knows: spellings, relatives, romanisation; and glossary terms."""
