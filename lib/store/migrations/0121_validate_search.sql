ALTER TABLE replay VALIDATE CONSTRAINT searched_before_start;
