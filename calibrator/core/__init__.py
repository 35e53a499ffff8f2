"""What every other part speaks of: rubrics, samples, settings, requests, ratings, records and errors."""
