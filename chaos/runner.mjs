// A runner on the library. It takes over every orphan, submits what it is given, and prints each id that it is handed.
const [library, submissions] = process.argv.slice(2);
const { openDepute } = await import(library);
const depute = await openDepute();
await depute.work();
for (const options of JSON.parse(submissions)) {
  await depute.submit(options).then(({ id }) => console.log(options.key, id), console.error);
}
