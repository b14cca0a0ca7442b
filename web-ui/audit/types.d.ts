interface ProvenRecord { index: number; leaf: string; proof: string[] }
interface Receipt {
  action: string; checkpoint: string; records: ProvenRecord[]; keys: string[];
  payloads: { record: number; name: string; salt: string; data: string }[];
}
interface LogRecord {
  index: number; time: string; type: string; status: string; tool?: string; verdict?: string;
  via?: string; payloads?: Record<string, string>;
}
interface KeyRecord {
  index: number; type: string; key: string;
  follows: string; replaces: string; old_signature: string; new_signature: string;
}
