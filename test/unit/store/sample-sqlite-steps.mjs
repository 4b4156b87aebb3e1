// Plain JavaScript, since a test also loads it in a process that it kills.

/** Adds steps as a later release might. None is safe to run twice. `atEnd` runs inside the last one. */
export function withSampleSteps(schemas, atEnd = () => {}) {
  const steps = {
    store: [
      {
        name: 'measure instances',
        apply(db) {
          db.exec('ALTER TABLE instances ADD COLUMN size INTEGER NOT NULL DEFAULT 0');
          db.exec('UPDATE instances SET size = length(json)');
        },
      },
      {
        name: 'index sizes in bytes',
        apply(db) {
          db.prepare('UPDATE instances SET size = size * ?').run([2]);
          db.exec('CREATE INDEX instances_by_size ON instances (size)');
        },
      },
    ],
    engine: [
      {
        name: 'count tries',
        apply(db) {
          db.exec('ALTER TABLE signals ADD COLUMN tries INTEGER NOT NULL DEFAULT 0');
          db.exec('UPDATE signals SET tries = tries + 1');
          atEnd(db);
        },
      },
    ],
  };
  return schemas.map((schema) => ({ ...schema, migrations: [...schema.migrations, ...steps[schema.name]] }));
}
