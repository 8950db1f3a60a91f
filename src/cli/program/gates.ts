import { Option, type Command } from 'commander'

/** The flags that `reportGate` reads, besides `--json`. */
export const withReporters = (command: Command): Command =>
  command
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('--github', 'also print GitHub Actions annotations, and add to the step summary')
    .option('--all', 'list every result, not only those that need attention')
    .addOption(new Option('--quiet', 'print only the verdict line').conflicts('json'))

export function addGateCommands(cutoff: Command): void {
  void cutoff
}
