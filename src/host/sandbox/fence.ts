import { findProgram, succeeds } from "./launcher.ts";

/**
 * How the kernel lets us shut a socket, the best way first. `mounts`: a mount namespace, which also keeps what is
 * read-only from `chmod`. `paths`: Landlock's rule for sockets, from Linux 7.1. `filter`: seccomp, which cannot tell one
 * Unix socket from another.
 */
export const MEANS = ["mounts", "paths", "filter"] as const;
export type Means = (typeof MEANS)[number];

/**
 * `write`, `read` and `hide` belong to `mounts`, and `reach` to `paths`. `abstract` shuts sockets that have no path.
 * With `list`, from Linux 5.19, files can be read only under what is `open`, and under the entries of a listed folder
 * that are neither listed nor to `skip`. `seal` fails on an older kernel.
 */
export type Step =
  Means | "abstract" | "seal" | `${"write" | "read" | "hide" | "reach" | "list" | "skip" | "open"}=${string}`;

/** The system calls whose numbers differ, and seccomp's name for the architecture. */
const NUMBERS: Partial<Record<NodeJS.Architecture, string>> = {
  x64: "272, 165, 157, 41, 0xc000003e",
  arm64: "97, 40, 167, 198, 0xc00000b7",
};

/** Takes the steps before `--`, then runs what follows. Perl, because Node makes no raw system call. It loads no module. */
const program = (numbers: string) => String.raw`
my ($UNSHARE, $MOUNT, $PRCTL, $SOCKET, $ARCH) = (${numbers});
my ($OPEN_TREE, $MOVE_MOUNT, $SETATTR, $RULESET, $ADD_RULE, $RESTRICT) = (428, 429, 442, 444, 445, 446);
my ($HERE, $RECURSIVE, $CLOEXEC) = (-100, 0x8000, 0x80000);
sub call { my ($what, $number, @args) = @_; my $got = syscall($number, @args); $got >= 0 or die "$what: $!\n"; $got }
my (%wants, @mounts, %paths);
while ((my $step = shift) ne "--") {
  my ($kind, $path) = split /=/, $step, 2;
  if (!$path) { $wants{$kind} = 1 }
  elsif ($kind =~ /write|read|hide/) { push @mounts, [$kind, $path] }
  else { $paths{$kind}{$path} = 1 }
}
call("no_new_privs", $PRCTL, 38, 1, 0, 0, 0);

if ($wants{mounts}) {
  my ($user, $group, $NEWNS, $NEWUSER) = ($>, $) + 0, 0x20000, 0x10000000);
  call("unshare", $UNSHARE, $user ? $NEWNS | $NEWUSER : $NEWNS);
  for ($user ? (["setgroups", "deny"], ["uid_map", "$user $user 1"], ["gid_map", "$group $group 1"]) : ()) {
    my $file;
    open($file, ">", "/proc/self/$$_[0]") && syswrite($file, $$_[1]) or die "$$_[0]: $!\n";
  }
  my ($READ_ONLY, $NO_DEVICES, $PRIVATE) = (1, 4, 1 << 18);
  sub mark { call($_[0], $SETATTR, $HERE, $_[0], $RECURSIVE, pack("Q4", $_[1], 0, $_[2], 0), 32) }
  mark("/", 0, $PRIVATE);
  # Cloned first, so that each keeps the rights that it has now.
  for (@mounts) {
    my ($kind, $path) = @$_;
    next if $kind eq "hide" && -d $path;
    push @$_, call($path, $OPEN_TREE, $HERE, $kind eq "hide" ? "/dev/null" : $path, 1 | $RECURSIVE | $CLOEXEC);
  }
  mark("/", $READ_ONLY, 0) unless grep { $$_[0] eq "write" && $$_[1] eq "/" } @mounts;
  for (@mounts) {
    my ($kind, $path, $tree) = @$_;
    next if $path eq "/";
    $tree ? call($path, $MOVE_MOUNT, $tree, "", $HERE, $path, 4) : call($path, $MOUNT, "tmpfs", $path, "tmpfs", 0, 0);
    mark($path, $READ_ONLY | $NO_DEVICES, 0) if $kind ne "write";
  }
}

my $abi = syscall($RULESET, 0, 0, 1);
my $seals = $wants{seal} || ($paths{list} && $abi >= 2);
if ($abi >= 6 || $wants{paths} || $seals) {
  my ($READ_FILE, $REFER, $RESOLVE_UNIX, $ABSTRACT, $SIGNALS, $O_PATH) = (4, 1 << 13, 1 << 16, 1, 2, 0x200000);
  my $rights = $REFER | ($wants{paths} ? $RESOLVE_UNIX : 0) | ($seals ? $READ_FILE : 0);
  my $scopes = $abi >= 6 ? $SIGNALS | ($wants{abstract} ? $ABSTRACT : 0) : 0;
  my $rules = call("landlock", $RULESET, pack("Q3", $rights, 0, $scopes), 24, 0);
  my @readable = $seals ? ("/dev/stdin", keys %{$paths{open}}) : ();
  for my $folder ($seals ? keys %{$paths{list}} : ()) {
    opendir(my $entries, $folder) or next;
    # Without links: granting one would grant its target.
    push @readable, grep { !$paths{skip}{$_} && !-l && !($paths{list}{$_} && -d _) }
      map { $folder eq "/" ? "/$_" : "$folder/$_" } grep { $_ ne "." && $_ ne ".." } readdir $entries;
  }
  # What takes no rule, such as a pipe, needs none.
  for (@readable) { sysopen(my $place, $_, $O_PATH) or next; syscall($ADD_RULE, $rules, 1, pack("Ql", $READ_FILE, fileno $place), 0) }
  # Every layer forbids moving a file between folders unless it says otherwise.
  for (["/", $REFER], map { [$_, $RESOLVE_UNIX] } keys %{$paths{reach}}) {
    sysopen(my $place, $$_[0], $O_PATH) or next;
    call($$_[0], $ADD_RULE, $rules, 1, pack("Ql", $$_[1], fileno $place), 0);
  }
  call("landlock", $RESTRICT, $rules, 0);
}

if ($wants{filter} || ($wants{abstract} && $abi < 6)) {
  my ($LOAD, $IF_EQUAL, $IF_AT_LEAST, $RETURN, $IO_URING, $X32, $AF_UNIX) = (0x20, 0x15, 0x35, 6, 425, 1 << 30, 1);
  my ($ALLOW, $EACCES, $ENOSYS) = (0x7fff0000, 0x5000d, 0x50026);
  # io_uring and the other calling conventions could each make a socket unseen.
  my $filter = pack("(SCCL)*",
    $LOAD, 0, 0, 4,          $IF_EQUAL, 0, 8, $ARCH,
    $LOAD, 0, 0, 0,          $IF_AT_LEAST, 6, 0, $X32,  $IF_EQUAL, 5, 0, $IO_URING,  $IF_EQUAL, 0, 2, $SOCKET,
    $LOAD, 0, 0, 16,         $IF_EQUAL, 1, 0, $AF_UNIX,
    $RETURN, 0, 0, $ALLOW,   $RETURN, 0, 0, $EACCES,    $RETURN, 0, 0, $ENOSYS);
  call("seccomp", $PRCTL, 22, 2, pack("Sx6P", length($filter) / 8, $filter), 0, 0);
}
exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\n";
`;

/** What Landlock's launcher leaves open: sockets, signals to other processes (from Linux 6.12), and file modes. */
export interface Fence {
  readonly means: Means;
  /** The words to put before a command. */
  prefix(steps: readonly Step[]): string[];
}

/** A fence's `prefix`, if these steps work here. */
export async function tryFence(trial: readonly Step[]): Promise<Fence["prefix"] | undefined> {
  const [perl, numbers] = [findProgram("perl"), NUMBERS[process.arch]];
  if (!perl || !numbers) return undefined;
  const args = (steps: readonly Step[]) => ["-e", program(numbers), "--", ...steps, "--"];
  return (await succeeds(perl, [...args(trial), "/bin/sh", "-c", ":"])) ? (steps) => [perl, ...args(steps)] : undefined;
}

/** The first of these means that works here. */
export async function findFence(among: readonly Means[] = MEANS): Promise<Fence | undefined> {
  for (const means of among) {
    const prefix = await tryFence(means === "mounts" ? [means, "write=/dev", "hide=/proc"] : [means]);
    if (prefix) return { means, prefix };
  }
  return undefined;
}
